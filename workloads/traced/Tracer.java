/** What Traced needs of a tracer. */
interface Tracer {
    /** A span that has started. */
    interface Started {
        AutoCloseable makeCurrent();
        void rename(String name);
        String id();
        void end();
    }

    /** A request's first span here. Its parent is in another process. */
    Started serve(String name, String traceId);
    Started child(String name);
    /** The task will run in the context that is current now. */
    Runnable carry(Runnable task);
    /** Of the last root span that has ended, or null. */
    String attribute(String key);
}
