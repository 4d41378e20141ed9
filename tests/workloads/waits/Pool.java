import java.net.*;
import java.util.concurrent.*;

/* A pool that mostly has nothing to do. One task waits for a reply, and one for a monitor. */
public class Pool {
    static final Object cache = new Object();

    static int fetchPrice(int port) throws Exception {
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
            socket.setSoTimeout(60_000);
            return socket.getInputStream().read();
        }
    }

    static int lookUp() {
        synchronized (cache) {
            return 1;
        }
    }

    static void slowBackend(ServerSocket server) {
        try (Socket connection = server.accept()) {
            Thread.sleep(900);
            connection.getOutputStream().write(1);
        } catch (Exception failure) {
            throw new RuntimeException(failure);
        }
    }

    public static void main(String[] arguments) throws Exception {
        ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        new Thread(() -> slowBackend(server), "backend").start();
        ExecutorService pool = Executors.newFixedThreadPool(3);
        for (int i = 0; i < 10; i++) {
            pool.submit(() -> 0);
            Thread.sleep(50);
        }
        synchronized (cache) {
            pool.submit(Pool::lookUp);
            Thread.sleep(400);
        }
        pool.submit(() -> fetchPrice(server.getLocalPort())).get();
        pool.shutdown();
        // Its frames can be named only while it lives.
        while (System.in.available() == 0) Thread.sleep(5);
    }
}
