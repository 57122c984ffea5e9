/** Runs a select's text on several shards, and gives their rows as one result set. Start at {@code MergedQuery}. */
@NullMarked
package io.ringroute.internal.jdbc.merge;

import org.jspecify.annotations.NullMarked;
