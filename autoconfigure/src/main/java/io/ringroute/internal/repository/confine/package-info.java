/** Limits what Hibernate reads, updates and deletes to the key of the scope. */
@NullMarked
package io.ringroute.internal.repository.confine;

import org.jspecify.annotations.NullMarked;
