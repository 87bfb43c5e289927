# shellcheck shell=bash disable=SC2154,SC2034 # extras.sh sets $checkout and $extras, and reads $inputs
# For extras.sh: what tests/deployment/trials needs. It takes too long for CI.

# A Debian 12 that qemu can boot, with those packages, and a key to log in to it as root.
virtual_machine() {
    local root=machine/root
    mkdir machine
    debian_12 "$root" --dpkgopt=force-unsafe-io --include="$*"
    ssh-keygen -q -t ed25519 -N '' -C trials -f machine/key
    install -D -m 600 machine/key.pub "$root/root/.ssh/authorized_keys"
    echo "machine $(cat "$root/etc/ssh/ssh_host_ed25519_key.pub")" >machine/known_hosts
    echo machine >"$root/etc/hostname"
    echo '127.0.0.1 localhost machine' >"$root/etc/hosts"
    : >"$root/etc/resolv.conf"
    printf '[Match]\nName=en*\n[Network]\nAddress=10.0.2.15/24\nGateway=10.0.2.2\n' \
        >"$root/etc/systemd/network/qemu.network"
    chroot "$root" systemctl --quiet enable systemd-networkd
    chroot "$root" systemctl --quiet disable containerd
    cp --dereference "$root/vmlinuz" "$root/initrd.img" machine
    mke2fs -q -t ext4 -d "$root" machine/disk.img 6G >/dev/null
    rm -rf "$root"
}

# The machine has no way to a mirror, so it gets the libraries of the .deb now.
libraries=$(dpkg-deb --field "$checkout"/build/packages/*.deb Depends | sed -E 's/ \([^)]*\)|,//g')
provide machine virtual_machine apparmor containerd containernetworking-plugins curl dbus iproute2 iptables \
    linux-image-cloud-amd64 openjdk-17-jre-headless openssh-server systemd-sysv udev "$libraries"

inputs=("$checkout"/harness/prometheus/*)
provide prometheus3 go_build_in prometheus prometheus3 -tags=remove_all_sd \
    github.com/prometheus/prometheus/cmd/prometheus
inputs=("$checkout"/harness/kubernetes/*)
version=$(sed -nE 's|^\s*(require )?k8s.io/kubernetes (v[0-9.]+).*|\2|p' "$checkout/harness/kubernetes/go.mod")
provide kube-apiserver-1.36 go_build_in kubernetes kube-apiserver-1.36 \
    "-ldflags=-X k8s.io/component-base/version.gitVersion=$version" k8s.io/kubernetes/cmd/kube-apiserver
