/** What a rebalance needs from a store. MongoDB and SQL each implement it. */
@NullMarked
package io.ringroute.internal.rebalance.store;

import org.jspecify.annotations.NullMarked;
