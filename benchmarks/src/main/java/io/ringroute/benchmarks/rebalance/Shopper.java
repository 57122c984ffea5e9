package io.ringroute.benchmarks.rebalance;

import io.ringroute.benchmarks.retail.Line;
import io.ringroute.benchmarks.retail.Lines;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;

/** Inserts a line for some customer, reads it, changes it, reads it and deletes it, and checks each answer. */
final class Shopper implements Traffic.Caller {

    private static final int STEPS = 6;

    private final Lines lines;
    private final List<Line> stored;
    private final AtomicLong ids;
    private final Random random;
    private Line line = Line.madeUp(0, 0);

    /** After a failed call, what the store holds of the line is not known. */
    private boolean inDoubt;

    /** The ids count down from 0, so that the lines of the traffic can be told from the stored ones. */
    Shopper(Lines lines, List<Line> stored, AtomicLong ids, long seed) {
        this.lines = lines;
        this.stored = stored;
        this.ids = ids;
        this.random = new Random(seed);
    }

    @Override
    public void call(long number) {
        int step = (int) (number % STEPS);
        if (step == 0) {
            line = Line.madeUp(
                    ids.decrementAndGet(),
                    stored.get(random.nextInt(stored.size())).customer());
            inDoubt = false;
        }
        try {
            switch (step) {
                case 0 -> lines.save(line);
                case 1, 3 -> expect(Optional.of(line.quantity()));
                case 2 -> {
                    line = new Line(line.id(), line.customer(), line.product(), line.quantity() + 1, line.price());
                    lines.save(line);
                }
                case 4 -> lines.delete(line);
                default -> expect(Optional.empty());
            }
        } catch (RuntimeException failure) {
            inDoubt = true;
            throw failure;
        }
    }

    private void expect(Optional<Integer> quantity) {
        Optional<Integer> found = lines.find(line);
        if (!inDoubt && !found.equals(quantity)) {
            throw new AssertionError("Read " + found + " in place of " + quantity + " for " + line);
        }
    }
}
