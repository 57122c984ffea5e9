/** Runs work on several shards at once, and merges sorted answers. */
@NullMarked
package io.ringroute.internal.scatter;

import org.jspecify.annotations.NullMarked;
