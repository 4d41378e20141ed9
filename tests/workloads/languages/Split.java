package com.shop;

import java.util.Random;

/** Usage: Split SECONDS. Spends three parts in heavy() and one in light(), under three callers. */
public class Split {
    static long sink;

    static long heavy(long count) {
        long x = 1;
        while (count-- > 0) x = x * 31 + (x >>> 7); // the heavy line
        return x;
    }

    static long light(long count) {
        long x = 2;
        while (count-- > 0) x = x * 31 + (x >>> 7); // the light line
        return x;
    }

    static void inner(long count) {
        sink += heavy(3 * count); // the heavy call
        sink += light(count); // the light call
    }

    static void middle(long count) {
        inner(count);
    }

    static void outer(double seconds) {
        Random random = new Random(1);
        for (long start = System.nanoTime(); System.nanoTime() - start < seconds * 1e9;)
            middle(20000 + random.nextInt(40000));
    }

    public static void main(String[] arguments) {
        System.out.println("ready");
        outer(Double.parseDouble(arguments[0]));
    }
}
