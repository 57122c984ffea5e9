package io.ringroute.sql.generated;

import java.util.List;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Seeded choices. */
public record Dice(Random random) {

    /** Neighbouring seeds would otherwise begin with the same choices. */
    public static Dice of(long seed, String product) {
        return new Dice(new Random(new Random(seed * 31 + product.hashCode()).nextLong()));
    }

    public <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    public String pick(String... choices) {
        return pick(List.of(choices));
    }

    public boolean oneIn(int times) {
        return random.nextInt(times) == 0;
    }

    public int between(int least, int most) {
        return random.nextInt(least, most + 1);
    }

    <T> List<T> several(int least, int most, IntFunction<T> each) {
        return IntStream.range(0, between(least, most)).mapToObj(each).toList();
    }
}
