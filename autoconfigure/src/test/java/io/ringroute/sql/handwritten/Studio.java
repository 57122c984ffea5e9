package io.ringroute.sql.handwritten;

import io.ringroute.PartitionKey;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.PrePersist;
import jakarta.persistence.Table;
import jakarta.persistence.Transient;
import java.util.List;
import java.util.Set;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.data.jdbc.repository.config.EnableJdbcRepositories;
import org.springframework.data.jdbc.repository.query.Query;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.Modifying;
import org.springframework.data.jpa.repository.NativeQuery;
import org.springframework.data.jpa.repository.config.EnableJpaRepositories;
import org.springframework.data.repository.ListCrudRepository;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Transactional;

/** An application with hand-written SQL behind JPA and Spring Data JDBC. */
@EnableAutoConfiguration
@EnableJpaRepositories(considerNestedRepositories = true)
@EnableJdbcRepositories(considerNestedRepositories = true)
public class Studio {

    /** Keyed. */
    @Entity(name = "Film")
    @Table(name = "film")
    public static class Film {
        @Id
        public long id;

        @PartitionKey
        public String tenant;

        public int budget;

        /** The application's code that runs inside the save. */
        @Transient
        public Runnable beforeSave = () -> {};

        public static Film of(long id, String tenant, int budget) {
            Film film = new Film();
            film.id = id;
            film.tenant = tenant;
            film.budget = budget;
            return film;
        }

        @PrePersist
        void saving() {
            beforeSave.run();
        }
    }

    /** Lives with its film, which is loaded eagerly. */
    @Entity(name = "Scene")
    @Table(name = "scene")
    public static class Scene {
        @Id
        public long id;

        public int length;

        @ManyToOne
        public Film film;
    }

    /** Lives on the home shard. */
    @Entity(name = "Member")
    @Table(name = "member")
    public static class Member {
        @Id
        public String email;
    }

    /** A fragment. */
    public interface Totals {
        long countAll(@PartitionKey String tenant);

        long countAll();
    }

    /** Its implementation. */
    public static class TotalsImpl implements Totals {
        private final JdbcTemplate jdbc;

        public TotalsImpl(JdbcTemplate jdbc) {
            this.jdbc = jdbc;
        }

        @Override
        public long countAll(String tenant) {
            return countAll();
        }

        @Override
        public long countAll() {
            return jdbc.queryForObject("select count(*) from film", Long.class);
        }
    }

    /** No method has a key parameter. */
    public interface Films extends JpaRepository<Film, Long>, Totals {
        @NativeQuery("select * from film where tenant = :tenant")
        List<Film> of(String tenant);

        @NativeQuery("select * from film order by budget desc")
        List<Film> dearestFirst();

        @Transactional
        @Modifying
        @NativeQuery("update film set budget = budget + 1")
        int raiseAll();
    }

    /** Its SQL is not about its own table. */
    public interface Members extends JpaRepository<Member, String> {
        @NativeQuery("select count(*) from film")
        long films();

        @Transactional
        @Modifying
        @NativeQuery("update film set budget = budget")
        int touchFilms();
    }

    /** An aggregate of Spring Data JDBC. */
    @org.springframework.data.relational.core.mapping.Table("reel")
    public record Reel(
            @org.springframework.data.annotation.Id Long id,
            @PartitionKey String tenant,
            Set<Frame> frames) {}

    /** Its child. */
    public record Frame(int number) {}

    /** No method has a key parameter. */
    public interface Reels extends ListCrudRepository<Reel, Long> {
        @Query("select * from reel where tenant = :tenant")
        List<Reel> of(String tenant);

        @Query("select * from reel order by id")
        List<Reel> inOrder();
    }
}
