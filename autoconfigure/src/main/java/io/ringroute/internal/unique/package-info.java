/** What both stores share of unique indexes that hold over all shards. Start at {@code Claims}. */
@NullMarked
package io.ringroute.internal.unique;

import org.jspecify.annotations.NullMarked;
