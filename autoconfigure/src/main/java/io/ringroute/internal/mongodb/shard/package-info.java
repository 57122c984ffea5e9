/** One MongoDB shard's client, topology record, membership table and fence. */
@NullMarked
package io.ringroute.internal.mongodb.shard;

import org.jspecify.annotations.NullMarked;
