package io.ringroute.sql.moving.jpa;

import io.ringroute.PartitionKey;
import jakarta.persistence.CascadeType;
import jakarta.persistence.CollectionTable;
import jakarta.persistence.Column;
import jakarta.persistence.ElementCollection;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import jakarta.persistence.Inheritance;
import jakarta.persistence.InheritanceType;
import jakarta.persistence.JoinColumn;
import jakarta.persistence.JoinTable;
import jakarta.persistence.OneToMany;
import jakarta.persistence.OneToOne;
import jakarta.persistence.SecondaryTable;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;

/** An application whose one partitioned entity has each kind of dependent table. */
@EnableAutoConfiguration
public class Library {

    /** The root, with a secondary table. */
    @Entity(name = "Book")
    @Inheritance(strategy = InheritanceType.JOINED)
    @SecondaryTable(name = "book_blurb")
    public static class Book {
        @Id
        @GeneratedValue
        public UUID id;

        @PartitionKey
        public String tenant;

        @Column(table = "book_blurb")
        public String blurb = "good";

        @ElementCollection
        @CollectionTable(name = "book_topic")
        public List<String> topics = new ArrayList<>(List.of("a", "a", "b"));

        @OneToMany(cascade = CascadeType.ALL)
        @JoinColumn(name = "book")
        public List<Chapter> chapters = new ArrayList<>(List.of(new Chapter()));

        @OneToOne(cascade = CascadeType.ALL)
        public Cover cover = new Cover();

        @OneToMany(cascade = CascadeType.ALL)
        @JoinTable(name = "book_review")
        public List<Review> reviews = new ArrayList<>(List.of(new Review()));
    }

    /** Has a subclass table. */
    @Entity(name = "Atlas")
    public static class Atlas extends Book {
        public int maps = 3;
    }

    /** Refers to its book. */
    @Entity(name = "Chapter")
    public static class Chapter {
        @Id
        @GeneratedValue
        public UUID id;
    }

    /** Its book refers to it. */
    @Entity(name = "Cover")
    public static class Cover {
        @Id
        @GeneratedValue
        public UUID id;
    }

    /** A join table refers to it. */
    @Entity(name = "Review")
    public static class Review {
        @Id
        @GeneratedValue
        public UUID id;
    }
}
