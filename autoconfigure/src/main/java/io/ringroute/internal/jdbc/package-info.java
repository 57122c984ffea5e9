/** Routes JDBC: lends the shards' connections behind one that picks its shard at each statement. */
@NullMarked
package io.ringroute.internal.jdbc;

import org.jspecify.annotations.NullMarked;
