/** Moves documents between MongoDB shards for a rebalance: copies them, follows their changes, and removes the source's. */
@NullMarked
package io.ringroute.internal.mongodb.move;

import org.jspecify.annotations.NullMarked;
