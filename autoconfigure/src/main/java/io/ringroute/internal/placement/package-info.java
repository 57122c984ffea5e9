/** Says which shard owns a key, by an immutable topology. */
@NullMarked
package io.ringroute.internal.placement;

import org.jspecify.annotations.NullMarked;
