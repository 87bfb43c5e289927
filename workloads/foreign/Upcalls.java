import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.nio.file.Path;

/** Callbacks through the foreign function API, so for JDK 21 and later. A way is a function of the library. */
public final class Upcalls extends Callbacks {
    private final Linker linker = Linker.nativeLinker();
    private final SymbolLookup library = SymbolLookup.libraryLookup(Path.of(LIBRARY), Arena.global());
    private final MethodHandle down = linker.downcallHandle(
            FunctionDescriptor.of(ValueLayout.JAVA_INT, ValueLayout.ADDRESS, ValueLayout.JAVA_INT));
    private final MemorySegment up;

    private Upcalls() throws ReflectiveOperationException {
        FunctionDescriptor type = FunctionDescriptor.of(ValueLayout.JAVA_INT, ValueLayout.JAVA_INT);
        MethodHandle called = MethodHandles.lookup().findStatic(Callbacks.class, "called", type.toMethodType());
        up = linker.upcallStub(called, type, Arena.global());
    }

    @Override
    void call(String way) throws Throwable {
        int unused = (int) down.invokeExact(library.find(way).orElseThrow(), up, ROUNDS);
    }

    public static void main(String[] args) throws Throwable {
        new Upcalls().serve();
    }
}
