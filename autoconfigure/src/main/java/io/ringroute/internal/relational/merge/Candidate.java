package io.ringroute.internal.relational.merge;

import org.jspecify.annotations.Nullable;

/**
 * A row in one round of a merge.
 *
 * @param part which shard's answer it is from
 * @param keys for each term, something that Java compares as the database compares the row's value; null for a null
 */
@SuppressWarnings("ArrayRecordComponent") // It is filled in place, and candidates are never tested for equality.
record Candidate<T extends @Nullable Object>(
        Row<T> row, int part, @Nullable Object[] keys) {}
