/** The tenant filter: limits Hibernate's statements to the scope's key. */
@NullMarked
package io.ringroute.internal.jpa.filter;

import org.jspecify.annotations.NullMarked;
