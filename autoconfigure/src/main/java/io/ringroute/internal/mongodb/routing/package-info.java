/** The parts that all MongoDB requests share, and what keeps one request correct during a rebalance. */
@NullMarked
package io.ringroute.internal.mongodb.routing;

import org.jspecify.annotations.NullMarked;
