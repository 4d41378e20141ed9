/** Spins in a method that the JIT compiles. */
public class Spin {
    static int sum;

    static void hotMethod() {
        for (int i = 0; i < 100000; i++) {
            sum = sum * 31 + i;
        }
    }

    public static void main(String[] arguments) {
        for (int round = 0; round < 4000; round++) {
            hotMethod();
        }
    }
}
