/** One SQL shard's pool, topology record, membership table and fence. */
@NullMarked
package io.ringroute.internal.jdbc.shard;

import org.jspecify.annotations.NullMarked;
