"""Workloads that pass the restricted standard."""


def container(name="shop", ids=None, **fields):
    confined = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    return {"name": name, "image": name, "securityContext": confined | (ids or {})} | fields


def template(*containers, notes=None, ids=None, **spec):
    confined = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    return {
        "metadata": {"labels": {"app.kubernetes.io/name": "shop"}, "annotations": notes or {}},
        "spec": {"containers": list(containers or [container()]), "securityContext": confined | (ids or {})} | spec,
    }


def workload(pod, kind="Deployment"):
    spec = {"template": pod}
    if kind == "Deployment":
        spec["selector"] = {"matchLabels": pod["metadata"]["labels"]}
    return {
        "apiVersion": "apps/v1" if kind == "Deployment" else "batch/v1",
        "kind": kind,
        "metadata": {"name": "shop"},
        "spec": {"schedule": "@daily", "jobTemplate": {"spec": spec}} if kind == "CronJob" else spec,
    }


def user(uid, gid):
    return {"runAsUser": uid, "runAsGroup": gid}
