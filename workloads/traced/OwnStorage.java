import io.opentelemetry.context.Context;
import io.opentelemetry.context.ContextStorage;
import io.opentelemetry.context.ContextStorageProvider;
import io.opentelemetry.context.Scope;

/** Takes the place of OpenTelemetry's context storage, as some frameworks do. A test names it as a service. */
public final class OwnStorage implements ContextStorageProvider, ContextStorage {
    private final ThreadLocal<Context> current = new ThreadLocal<>();

    @Override
    public ContextStorage get() {
        return this;
    }

    @Override
    public Scope attach(Context context) {
        Context previous = current.get();
        current.set(context);
        return () -> current.set(previous);
    }

    @Override
    public Context current() {
        return current.get();
    }
}
