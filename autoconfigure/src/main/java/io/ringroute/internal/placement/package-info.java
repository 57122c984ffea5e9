/** Says which shard owns a key: the ring, and the immutable topology with its stored form. */
@NullMarked
package io.ringroute.internal.placement;

import org.jspecify.annotations.NullMarked;
