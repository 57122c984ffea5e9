package io.ringroute.benchmarks.harness;

/** A short run shows that everything works. Its figures are rough, because the code is hardly warm. */
public final class Mode {

    public static final boolean SHORT = Boolean.getBoolean("short");

    private Mode() {}

    public static int pick(int full, int brief) {
        return SHORT ? brief : full;
    }
}
