/** Merges the shards' rows in the database's own order. */
@NullMarked
package io.ringroute.internal.relational.merge;

import org.jspecify.annotations.NullMarked;
