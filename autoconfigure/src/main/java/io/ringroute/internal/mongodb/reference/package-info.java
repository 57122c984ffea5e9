/** Keeps a copy of each reference collection on every shard, so that a pipeline can join it where the pipeline runs. */
@NullMarked
package io.ringroute.internal.mongodb.reference;

import org.jspecify.annotations.NullMarked;
