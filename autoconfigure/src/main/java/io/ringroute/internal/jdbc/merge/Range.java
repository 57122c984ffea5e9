package io.ringroute.internal.jdbc.merge;

import java.util.stream.IntStream;

/** A stretch of a statement's tokens, by their indexes. The end is exclusive. */
record Range(int from, int to) {

    int size() {
        return to - from;
    }

    boolean isEmpty() {
        return from >= to;
    }

    boolean contains(int token) {
        return from <= token && token < to;
    }

    /** Without the first and the last token, which are parentheses. */
    Range inside() {
        return new Range(from + 1, to - 1);
    }

    IntStream indexes() {
        return IntStream.range(from, to);
    }
}
