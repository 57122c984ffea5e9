/** An online store for many shops, on three shards. Nothing in this package picks a shard. */
@NullMarked
package io.ringroute.sample;

import org.jspecify.annotations.NullMarked;
