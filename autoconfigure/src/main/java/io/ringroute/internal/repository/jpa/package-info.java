/** Routes the queries of JPA repositories and of the EntityManager by Hibernate's syntax tree, and scatters those that need several shards. */
@NullMarked
package io.ringroute.internal.repository.jpa;

import org.jspecify.annotations.NullMarked;
