package io.ringroute.benchmarks.retail;

import java.util.stream.Stream;

/** The lines of one shard in one store, reached directly. */
public interface StoredLines {

    void load(Stream<Line> lines);

    /** Of the lines with a positive id, which leaves out those that come and go as traffic. */
    long count();
}
