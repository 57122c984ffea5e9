/** Routes JDBC: the shards' pools, a connection that picks its shard at each statement, and the schema of every shard. */
@NullMarked
package io.ringroute.internal.jdbc;

import org.jspecify.annotations.NullMarked;
