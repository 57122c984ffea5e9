/** Moves the rows of some keys from one SQL shard to another. */
@NullMarked
package io.ringroute.internal.jdbc.move;

import org.jspecify.annotations.NullMarked;
