// Usage: java Mixed SECONDS. Runs interpreted, compiled and native code, and makes garbage.
import java.lang.management.ManagementFactory;
import java.util.TreeMap;
import java.util.zip.Deflater;

public class Mixed {
    static long leaf(int count) {
        long total = 0;
        for (int i = 0; i < count; i++)
            total = (total + (long)i * i) % 1000003;
        return total;
    }

    static int compress(byte[] text) {
        Deflater deflater = new Deflater();
        deflater.setInput(text);
        deflater.finish();
        int size = deflater.deflate(new byte[text.length]);
        deflater.end();
        return size;
    }

    static long outer() {
        TreeMap<String, Long> map = new TreeMap<>();
        for (int i = 0; i < 1000; i++)
            map.put("key" + i, leaf(200));
        return compress(map.toString().getBytes());
    }

    public static void main(String[] arguments) {
        double end = Double.parseDouble(arguments[0]) * 1e9;
        long total = 0;
        while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < end)
            total += outer();
        System.out.println(total);
    }
}
