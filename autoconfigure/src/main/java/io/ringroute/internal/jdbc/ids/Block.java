package io.ringroute.internal.jdbc.ids;

/** A leased run of ids, from {@code first} to just below {@code end}. Its {@link Supply} guards the fields. */
final class Block {

    final long first;
    final long end;
    long next;

    /** What the ledger has for {@code next}. */
    long reported;

    Block(long first, long end) {
        this.first = first;
        this.end = end;
        next = first;
        reported = first;
    }

    long left() {
        return end - next;
    }
}
