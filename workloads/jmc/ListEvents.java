import java.io.File;
import java.util.List;
import org.openjdk.jmc.common.IMCFrame;
import org.openjdk.jmc.common.item.IItem;
import org.openjdk.jmc.common.item.IItemIterable;
import org.openjdk.jmc.flightrecorder.JfrAttributes;
import org.openjdk.jmc.flightrecorder.JfrLoaderToolkit;

/** Prints each event of a recording as Mission Control reads it: the type, then the frames from the leaf. */
public final class ListEvents {
    private ListEvents() {}

    public static void main(String[] args) throws Exception {
        for (IItemIterable items : JfrLoaderToolkit.loadEvents(new File(args[0]))) {
            for (IItem item : items) {
                StringBuilder line = new StringBuilder(items.getType().getIdentifier());
                var stack = JfrAttributes.EVENT_STACKTRACE.getAccessor(items.getType());
                var trace = stack == null ? null : stack.getMember(item);
                for (IMCFrame frame : trace == null ? List.<IMCFrame>of() : trace.getFrames()) {
                    line.append(';').append(frame.getMethod().getType().getFullName());
                    line.append('.').append(frame.getMethod().getMethodName());
                }
                System.out.println(line);
            }
        }
    }
}
