/** Runs a select on several shards and merges their rows. */
@NullMarked
package io.ringroute.internal.jpa.query.merge;

import org.jspecify.annotations.NullMarked;
