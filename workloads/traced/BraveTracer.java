import brave.Span;
import brave.Tracing;
import brave.handler.MutableSpan;
import brave.handler.SpanHandler;
import brave.propagation.CurrentTraceContext;
import brave.propagation.TraceContext;
import brave.propagation.TraceContextOrSamplingFlags;
import brave.propagation.ThreadLocalCurrentTraceContext;

final class BraveTracer implements Tracer {
    private final boolean sampled;
    private final Tracing tracing;
    private volatile MutableSpan lastRoot;

    BraveTracer(boolean sampled, boolean ownStorage) {
        this.sampled = sampled;
        tracing = Tracing.newBuilder()
                .currentTraceContext(ownStorage ? new OwnStorage() : ThreadLocalCurrentTraceContext.create())
                .addSpanHandler(new SpanHandler() {
                    @Override
                    public boolean end(TraceContext ids, MutableSpan span, Cause cause) {
                        if (ids.isLocalRoot()) lastRoot = span;
                        return true;
                    }
                }).build();
    }

    @Override
    public Started serve(String name, String traceId) {
        TraceContext parent = TraceContext.newBuilder().spanId(0xaa).sampled(sampled)
                .traceIdHigh(Long.parseUnsignedLong(traceId.substring(0, 16), 16))
                .traceId(Long.parseUnsignedLong(traceId.substring(16), 16)).build();
        return started(tracing.tracer().nextSpan(TraceContextOrSamplingFlags.create(parent)).name(name).start());
    }

    @Override
    public Started child(String name) {
        return started(tracing.tracer().nextSpan().name(name).start());
    }

    @Override
    public Runnable carry(Runnable task) {
        return tracing.currentTraceContext().wrap(task);
    }

    @Override
    public String attribute(String key) {
        return lastRoot.tag(key);
    }

    private Started started(Span span) {
        return new Started() {
            @Override public AutoCloseable makeCurrent() { return tracing.tracer().withSpanInScope(span); }
            @Override public void rename(String name) { span.name(name); }
            @Override public String id() { return span.context().spanIdString(); }
            @Override public void end() { span.finish(); }
        };
    }

    private static final class OwnStorage extends CurrentTraceContext {
        private final ThreadLocal<TraceContext> current = new ThreadLocal<>();

        @Override
        public TraceContext get() {
            return current.get();
        }

        @Override
        public Scope newScope(TraceContext context) {
            TraceContext previous = current.get();
            current.set(context);
            return () -> current.set(previous);
        }
    }
}
