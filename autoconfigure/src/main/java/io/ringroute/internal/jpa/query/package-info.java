/** Routes and scatters JPQL and criteria queries, by Hibernate's syntax tree. */
@NullMarked
package io.ringroute.internal.jpa.query;

import org.jspecify.annotations.NullMarked;
