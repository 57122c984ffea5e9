package io.ringroute.internal.mongodb.move;

import java.time.Duration;

/**
 * How many documents of one collection the next transaction deletes. A document may have one index entry or thousands, and
 * a transaction that outgrows the server's cache can stall for minutes before it is refused. So the size starts small, and
 * follows the time that deletes take.
 */
final class DeleteSize {

    private static final int FIRST = 50;

    /** On a slow network even an empty delete takes longer than the aim. */
    private static final int LEAST = 10;

    private static final int MAX_GROWTH = 4;
    private static final Duration AIM = Duration.ofMillis(250);

    private int size = FIRST;

    synchronized int next() {
        return size;
    }

    /** Records a delete's time. A quick delete never lowers the size, since it may be just the short end of a batch. */
    synchronized void took(int documents, Duration time) {
        long withinAim = documents * AIM.toNanos() / Math.max(1, time.toNanos());
        long proven = Math.min(withinAim, (long) documents * MAX_GROWTH);
        size = (int) Math.max(time.compareTo(AIM) > 0 ? LEAST : size, proven);
    }
}
