/** Follows views and the stages that read other collections: adds the tenant filter, and finds their shards. */
@NullMarked
package io.ringroute.internal.mongodb.plan.join;

import org.jspecify.annotations.NullMarked;
