/** Merges the shards' cursors into the stream that one database would give. */
@NullMarked
package io.ringroute.internal.mongodb.plan.merge;

import org.jspecify.annotations.NullMarked;
