/** Moves data between shards while the application runs. docs/rebalancing.md gives the protocol. */
@NullMarked
package io.ringroute.internal.rebalance;

import org.jspecify.annotations.NullMarked;
