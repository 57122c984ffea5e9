/** Merges the rows that several shards return into the order and the page that one database would give. */
@NullMarked
package io.ringroute.internal.repository.merge;

import org.jspecify.annotations.NullMarked;
