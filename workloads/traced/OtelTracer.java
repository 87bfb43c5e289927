import io.opentelemetry.api.GlobalOpenTelemetry;
import io.opentelemetry.api.common.AttributeKey;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanContext;
import io.opentelemetry.api.trace.TraceFlags;
import io.opentelemetry.api.trace.TraceState;
import io.opentelemetry.api.trace.TracerProvider;
import io.opentelemetry.context.Context;
import io.opentelemetry.sdk.trace.ReadableSpan;
import io.opentelemetry.sdk.trace.SdkTracerProvider;

/** With the SDK, or with the Java agent, which carries the context into executors by itself. */
final class OtelTracer implements Tracer {
    private final boolean hasAgent;
    private final TraceFlags flags;
    private final io.opentelemetry.api.trace.Tracer tracer;
    private volatile Span lastRoot;

    OtelTracer(boolean hasAgent, boolean sampled) {
        this.hasAgent = hasAgent;
        flags = sampled ? TraceFlags.getSampled() : TraceFlags.getDefault();
        tracer = (hasAgent ? GlobalOpenTelemetry.getTracerProvider() : ownProvider()).get("traced");
    }

    private static TracerProvider ownProvider() {
        return SdkTracerProvider.builder().build();
    }

    @Override
    public Started serve(String name, String traceId) {
        SpanContext parent = SpanContext.createFromRemoteParent(traceId, "00000000000000aa", flags,
                TraceState.getDefault());
        Span span = tracer.spanBuilder(name).setParent(Context.root().with(Span.wrap(parent))).startSpan();
        lastRoot = span;
        return started(span);
    }

    @Override
    public Started child(String name) {
        return started(tracer.spanBuilder(name).startSpan());
    }

    @Override
    public Runnable carry(Runnable task) {
        return hasAgent ? task : Context.current().wrap(task);
    }

    @Override
    public String attribute(String key) {
        return ((ReadableSpan) lastRoot).toSpanData().getAttributes().get(AttributeKey.stringKey(key));
    }

    private static Started started(Span span) {
        return new Started() {
            @Override public AutoCloseable makeCurrent() { return span.makeCurrent(); }
            @Override public void rename(String name) { span.updateName(name); }
            @Override public String id() { return span.getSpanContext().getSpanId(); }
            @Override public void end() { span.end(); }
        };
    }

    /** As a library does that has been given no tracer. Its span has the ids of the current one. */
    static void traceNothing() {
        io.opentelemetry.api.OpenTelemetry.noop().getTracer("library").spanBuilder("inner").startSpan()
                .updateName("wrong").end();
    }
}
