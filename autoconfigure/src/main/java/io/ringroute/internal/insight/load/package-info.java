/** Counts calls by shard and key, and finds the hot ones. */
@NullMarked
package io.ringroute.internal.insight.load;

import org.jspecify.annotations.NullMarked;
