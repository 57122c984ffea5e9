/** Stands in for Hibernate's sessions and queries, so that each query picks its shards when it is run. */
@NullMarked
package io.ringroute.internal.jpa.query;

import org.jspecify.annotations.NullMarked;
