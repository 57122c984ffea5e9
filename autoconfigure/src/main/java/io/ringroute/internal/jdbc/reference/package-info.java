/**
 * Keeps the copies of reference tables the same. A write runs once, on the home shard, and the rows that it changed are
 * then written to the other shards in the same transaction. So ids, defaults and upserts are decided in one place.
 */
@NullMarked
package io.ringroute.internal.jdbc.reference;

import org.jspecify.annotations.NullMarked;
