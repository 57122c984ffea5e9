/** Plans pipelines: splits each into stages for the shards and stages for the merged stream. */
@NullMarked
package io.ringroute.internal.mongodb.plan.aggregate;

import org.jspecify.annotations.NullMarked;
