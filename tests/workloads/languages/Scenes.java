package com.shop;

import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Usage: Scenes SCENE. Each scene keeps Java's frames in a way that is hard to follow. */
public class Scenes {
    static long sink;

    public static void spin(long milliseconds) {
        for (long end = System.nanoTime() + milliseconds * 1000000; System.nanoTime() < end;)
            for (int i = 0; i < 2000; i++) sink = sink * 31 + i;
    }

    static native void throughC();

    static void calledBack() {
        spin(300);
    }

    static void jni() {
        System.load(System.getProperty("library"));
        throughC();
    }

    static void copy(byte[] from, byte[] to) {
        System.arraycopy(from, 0, to, 0, from.length);
    }

    static void stubs() {
        byte[] from = new byte[1 << 20], to = new byte[1 << 20];
        for (long end = System.nanoTime() + 700000000; System.nanoTime() < end;) copy(from, to);
    }

    static class Shape {
        void draw() {}
    }

    static class Circle extends Shape {
        void draw() {
            spin(300);
        }
    }

    static Shape shape = new Shape();

    /** The first use of Circle undoes the code of all three, while they are on the stack. */
    static void third(boolean surprises) throws Exception {
        if (surprises) shape = (Shape) Class.forName("com.shop.Scenes$Circle").getDeclaredConstructor().newInstance();
        shape.draw();
    }

    static void second(boolean surprises) throws Exception {
        shape.draw();
        third(surprises); // the call that outlasts its code
    }

    static void deoptimised() throws Exception {
        for (int i = 0; i < 200000; i++) second(false);
        second(true);
    }

    public static class Made0000 {
        public static void run() {
            spin(30);
        }

        public static void brief() {
            for (long end = System.nanoTime() + 8000000; System.nanoTime() < end;) step();
        }

        static void step() {
            long value = Shared.value;
            for (int i = 0; i < 300; i++) value = value * 31 + i;
            Shared.value = value;
        }
    }

    public static class Shared {
        public static long value;
    }

    static void even(Method method) throws Exception {
        method.invoke(null);
    }

    static void odd(Method method) throws Exception {
        method.invoke(null);
    }

    static Method make(int number) throws Exception {
        String model = new String(Scenes.class.getResourceAsStream("Scenes$Made0000.class").readAllBytes(), StandardCharsets.ISO_8859_1);
        byte[] bytes = model.replace("Made0000", "Made" + number).getBytes(StandardCharsets.ISO_8859_1);
        return new ClassLoader(Scenes.class.getClassLoader()) {
            Class<?> made = defineClass(null, bytes, 0, bytes.length);
        }.made.getMethod("run");
    }

    /** The class is unloaded before the next is made, which then gets its memory. */
    static void useOnce(int number) throws Exception {
        Method run = make(number);
        for (int i = 0; i < 3; i++)
            if (number % 2 == 0) even(run);
            else odd(run);
        run = null;
        System.gc();
    }

    static void unloaded() throws Exception {
        for (int number = 1000; number < 1020; number++) useOnce(number);
    }

    static void replaced() throws Exception {
        System.out.println("ready");
        while (System.in.available() == 0) spin(1);
        useOnce(1000);
        Method run = make(1001);
        System.out.println("replaced");
        while (true) odd(run);
    }

    /** No class is unloaded, but each one's first code is freed, and the same bytes take its place. */
    static void swept() throws Exception {
        List<Method> kept = new ArrayList<>();
        System.out.println("ready");
        while (System.in.available() == 0) spin(1);
        for (int number = 1000; number < 1150; number++) {
            kept.add(make(number).getDeclaringClass().getMethod("brief"));
            kept.get(kept.size() - 1).invoke(null);
        }
        Method run = make(2000);
        System.out.println("replaced");
        while (true) odd(run);
    }

    static synchronized void reindex(CountDownLatch locked) {
        locked.countDown();
        spin(400);
    }

    static synchronized void lookUp() {}

    static void monitor() throws Exception {
        CountDownLatch locked = new CountDownLatch(1);
        new Thread(() -> reindex(locked), "indexer").start();
        locked.await();
        lookUp();
    }

    static void resumed(int depth) {
        if (depth > 0) {
            resumed(depth - 1);
            return;
        }
        Thread.yield();
        spin(300);
    }

    static void virtual() throws Exception {
        ExecutorService threads = (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        threads.submit(() -> resumed(40)).get();
    }

    public static void main(String[] arguments) throws Exception {
        Scenes.class.getDeclaredMethod(arguments[0]).invoke(null);
        Thread.sleep(100);
    }
}
