import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** A shop whose clerks compute, allocate, keep memory and wait for locks, so that every profile has something. */
public final class Demo {
    private static final Deque<byte[]> receipts = new ArrayDeque<>();
    private static final Lock till = new ReentrantLock(true);
    private static volatile long turnover;

    public static void main(String[] args) {
        for (int clerk = 1; clerk <= 3; clerk++) {
            new Thread(Demo::serve, "clerk-" + clerk).start();
        }
    }

    private static void serve() {
        while (true) {
            priceOrder();
            takePayment();
            fileReceipt(printReceipt());
        }
    }

    private static void priceOrder() {
        long price = turnover;
        for (int item = 0; item < 500_000; item++) {
            price = price * 31 + (price >>> 7) + item;
        }
        turnover = price;
    }

    private static void takePayment() {
        till.lock();
        try {
            pause(5);
        } finally {
            till.unlock();
        }
    }

    private static byte[] printReceipt() {
        return new byte[128 << 10];
    }

    private static void fileReceipt(byte[] receipt) {
        synchronized (receipts) {
            receipts.addLast(receipt);
            if (receipts.size() > 100) {
                receipts.removeFirst();
            }
            pause(turnover % 4 == 0 ? 20 : 1);
        }
    }

    private static void pause(int milliseconds) {
        LockSupport.parkNanos(milliseconds * 1_000_000L);
    }
}
