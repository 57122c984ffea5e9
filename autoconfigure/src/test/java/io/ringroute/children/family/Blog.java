package io.ringroute.children.family;

import io.ringroute.PartitionKey;
import jakarta.persistence.CascadeType;
import jakarta.persistence.Entity;
import jakarta.persistence.FetchType;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import jakarta.persistence.JoinColumn;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.MappedSuperclass;
import jakarta.persistence.OneToMany;
import jakarta.persistence.OneToOne;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.data.jdbc.autoconfigure.DataJdbcRepositoriesAutoConfiguration;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.config.EnableJpaRepositories;

/** An application in which only a post has a key, and children are linked to it in every way. */
@EnableAutoConfiguration(exclude = DataJdbcRepositoriesAutoConfiguration.class)
@EnableJpaRepositories(considerNestedRepositories = true)
class Blog {

    @MappedSuperclass
    abstract static class Row {
        @Id
        String id = UUID.randomUUID().toString();
    }

    @Entity(name = "Post")
    static class Post extends Row {
        @PartitionKey
        String tenant;

        @OneToMany(mappedBy = "post", cascade = CascadeType.ALL)
        List<Comment> comments = new ArrayList<>();

        @OneToMany(mappedBy = "post", cascade = CascadeType.ALL, orphanRemoval = true)
        List<Poll> polls = new ArrayList<>();

        @OneToOne(cascade = CascadeType.ALL)
        Cover cover;

        @OneToMany(cascade = {CascadeType.PERSIST, CascadeType.MERGE})
        @JoinColumn(name = "post_id")
        Set<Photo> photos = new HashSet<>();
    }

    @Entity(name = "Comment")
    static class Comment extends Row {
        @ManyToOne(fetch = FetchType.LAZY)
        Post post;

        @ManyToOne(fetch = FetchType.LAZY)
        Comment replyTo;

        @ManyToOne(fetch = FetchType.LAZY)
        Post quoted;

        @OneToMany(mappedBy = "comment", cascade = CascadeType.ALL)
        List<Vote> votes = new ArrayList<>();
    }

    @Entity(name = "Vote")
    static class Vote extends Row {
        @ManyToOne(fetch = FetchType.LAZY)
        Comment comment;
    }

    @Entity(name = "Poll")
    static class Poll {
        @Id
        @GeneratedValue
        UUID id;

        @ManyToOne(optional = false)
        Post post;

        @OneToMany(mappedBy = "poll", cascade = CascadeType.ALL, orphanRemoval = true)
        List<Choice> choices = new ArrayList<>();
    }

    @Entity(name = "Choice")
    static class Choice {
        @Id
        @GeneratedValue
        UUID id;

        @ManyToOne(optional = false)
        Poll poll;
    }

    @Entity(name = "Cover")
    static class Cover extends Row {
        @OneToOne(cascade = CascadeType.ALL)
        Crop crop;

        @OneToOne(mappedBy = "cover")
        Post post;
    }

    @Entity(name = "Crop")
    static class Crop extends Row {
        @OneToOne(mappedBy = "crop")
        Cover cover;
    }

    @Entity(name = "Photo")
    static class Photo extends Row {
        @OneToMany(cascade = CascadeType.ALL)
        Set<Face> faces = new HashSet<>();
    }

    @Entity(name = "Face")
    static class Face extends Row {}

    interface Posts extends JpaRepository<Post, String> {}

    interface Comments extends JpaRepository<Comment, String> {}
}
