/** The one instance that moves the data: chunk by chunk, through copy, cut-over and clean-up. */
@NullMarked
package io.ringroute.internal.rebalance.mover;

import org.jspecify.annotations.NullMarked;
